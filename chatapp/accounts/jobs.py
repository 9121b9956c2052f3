from chatapp import jobs
from chatapp.accounts import limits

jobs.register("forget_uses", limits.forget_lapsed, when=lambda: limits.lapsed().exists())
