from chatapp import jobs
from chatapp.gateway.oauth import clearing

jobs.register("clear_oauth", clearing.clear, when=clearing.is_due)
