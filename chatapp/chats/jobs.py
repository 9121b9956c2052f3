from chatapp import jobs
from chatapp.chats import attachments, erasing, retention
from chatapp.chats.history import fulltext, indexing, renderings, titles
from chatapp.chats.models import Conversation

jobs.register("make_title", titles.make_title)
jobs.register("keep_html", renderings.keep)
jobs.register("index_chats", indexing.index_chats, when=lambda: Conversation.objects.unindexed().exists())
jobs.register("purge_index", fulltext.purge_index, when=lambda: fulltext.purges_due().exists())
jobs.register("expire_chats", retention.expire_chats, when=lambda: retention.due().exists())
jobs.register("discard_drafts", attachments.discard_old_drafts, when=lambda: attachments.old_drafts().exists())
jobs.register("erase_spared_files", erasing.erase_spared_files, when=erasing.has_spared_files)
