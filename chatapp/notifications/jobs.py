from chatapp import jobs
from chatapp.notifications import actions, letters

jobs.register("send_reset_link", letters.send_reset_link)
jobs.register("prune_notices", actions.prune, when=lambda: any(old.exists() for old in actions.old_rows()))
