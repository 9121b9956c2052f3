from chatapp import jobs
from chatapp.usage import unpriced

jobs.register("ask_for_prices", unpriced.ask_for_prices)
