from django.db import models

from chatapp.lib.encryption import SecretField


class FilledText(models.Model):
    """A value into which `apply` filled a ${NAME}. A secret can look like any word, so an export must be told."""

    digest = models.CharField(primary_key=True, max_length=64)  # keyed, of the value as it was filled in
    template = SecretField(default="")  # as the file had it, perhaps with a secret written out beside the variable
