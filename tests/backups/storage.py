from django.core.files.storage import FileSystemStorage, Storage


class Bucket(Storage):
    """Like an object store, it has no paths and cannot be walked."""

    def __init__(self, location):
        kept = FileSystemStorage(location)
        self._open, self._save = kept._open, kept._save
        self.exists, self.size, self.delete = kept.exists, kept.size, kept.delete
