// What every signed-in page needs.
import "./clock.js";
import "./connection.js";
import "./dialogs.js";
import "./drafts.js";
import "./forms.js";
import "./notices.js";
import "./toasts.js";
