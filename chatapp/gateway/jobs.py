from chatapp import jobs
from chatapp.gateway import runs
from chatapp.gateway.oauth import clearing

jobs.register("clear_oauth", clearing.clear, when=clearing.is_due)
jobs.register("withdraw_lapsed_agents_call", runs.review_call, for_each=runs.calls_of_lapsed_agents)
