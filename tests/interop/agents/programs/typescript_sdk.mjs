// The TypeScript SDK, on the revision that is its argument. It talks to the test as pipe.py describes.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

// Unlike `import`, `require` looks in NODE_PATH.
const { Client, StreamableHTTPClientTransport } = createRequire(import.meta.url)("@modelcontextprotocol/client");
const report = (event) => console.log(JSON.stringify(event));

const options = {
  "2025-06-18": { supportedProtocolVersions: ["2025-06-18"] },
  "2025-11-25": {},
  "2026-07-28": { versionNegotiation: { mode: "auto" } },
}[process.argv[2]];
const client = new Client({ name: "TypeScript SDK", version: "1" }, options);
const requestInit = { headers: { Authorization: `Bearer ${process.env.MCP_TOKEN}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(process.env.MCP_URL), { requestInit }));

const { tools } = await client.listTools();
report({ tools: tools.map((tool) => tool.name), revision: client.getNegotiatedProtocolVersion() });
for await (const line of createInterface({ input: process.stdin })) {
  const [name, args] = JSON.parse(line);
  const result = await client.callTool({ name, arguments: args });
  const words = result.content.map((part) => part.text).join("\n");
  report({ words, is_error: Boolean(result.isError) });
}
await client.close();
