"""The read that shows what a waiting call would do, and the check that it still holds when the call is sent."""
