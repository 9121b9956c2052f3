from chatapp import jobs
from chatapp.usage import actions

jobs.register("ask_for_prices", actions.ask_for_prices)
