from chatapp.calls import overdue


def end_overdue_calls():
    """What the sweep starts for running calls. `Team.sweep` would also wait for a job that the test holds up."""
    for call in overdue.running_calls():
        overdue.mark_unknown(str(call.pk))
