from chatapp import jobs
from chatapp.slack import sending

jobs.register("post_to_slack", sending.post_notices, when=sending.has_due_notices)
jobs.register("update_slack_messages", sending.update_messages, when=sending.has_due_messages)
