from chatapp import jobs
from chatapp.notifications import account_mail, actions

jobs.register("send_reset_link", account_mail.send_reset_link)
jobs.register("prune_notices", actions.prune, when=lambda: any(old.exists() for old in actions.old_rows()))
