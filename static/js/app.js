// What every signed-in page needs.
import "./announce.js";
import "./clock.js";
import "./comments.js";
import "./connection.js";
import "./dialogs.js";
import "./drafts.js";
import "./focus.js";
import "./forms.js";
import "./notes.js";
import "./notices.js";
import "./toasts.js";
