// What every signed-in page needs.
import "./clock.js";
import "./connection.js";
import "./dialogs.js";
import "./forms.js";
import "./toasts.js";
