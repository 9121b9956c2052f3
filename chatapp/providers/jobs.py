from chatapp import jobs
from chatapp.providers import supervisor

# It runs at every sweep, because `apply`, in another process, may have declared a model.
jobs.register("run_builtin_model", supervisor.run_builtin_model, when=lambda: True)
