from chatapp import jobs
from chatapp.calls import rechecks
from chatapp.gateway import runs
from chatapp.gateway.oauth import clearing

jobs.register("clear_oauth", clearing.clear, when=clearing.is_due)
jobs.register("review_lapsed_agents", rechecks.review_calls_of, for_each=runs.requesters_with_lapsed_agents)
