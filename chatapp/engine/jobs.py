from chatapp import jobs
from chatapp.engine import advance, recovery, remote_copies, restore
from chatapp.engine.response import store
from chatapp.hold import notes

# A database that was put back must be on hold before the sweep starts the work that its rows show.
jobs.before_each_sweep(restore.hold_if_restored)
jobs.before_each_sweep(notes.note_presence)
jobs.register("hold_if_restored", restore.hold_if_restored)

jobs.register(
    "advance_turn", advance.advance_turn, give_up=store.give_up, for_each=recovery.turns_to_advance, is_urgent=True
)
jobs.register(
    "recover_response", recovery.recover_response, give_up=recovery.give_up, for_each=recovery.abandoned_responses
)
jobs.register("erase_copies", remote_copies.erase_copies, when=lambda: remote_copies.due_copies().exists())
