// The reference servers and the conformance mocks listen on every interface. Loaded first, this keeps them on loopback.
import net from "node:net";

// Passing a host to listen() would bind only after a look-up, and the mocks read their port as soon as it returns.
// Every listen() ends in this method, which Node keeps for wrappers such as this one.
const bind = net.Server.prototype._listen2;
if (!bind) throw new Error("This version of Node cannot be kept on loopback");

net.Server.prototype._listen2 = function (_address, port, _family, ...rest) {
  return bind.call(this, "127.0.0.1", port, 4, ...rest);
};
