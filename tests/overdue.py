from chatapp.calls import rechecks


def end_overdue_calls():
    """What the sweep starts for running calls. `Team.sweep` would also wait for a job that the test holds up."""
    for call in rechecks.running_calls():
        rechecks.mark_unknown(str(call.pk))
