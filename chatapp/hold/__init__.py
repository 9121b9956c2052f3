"""The hold after a restore, and the notes by which a restore is noticed. `engine.restore` begins and ends it."""
