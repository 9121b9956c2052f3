from django import template

from chatapp.web.views import drafts

register = template.Library()
register.filter("writer_token", drafts.writer_token)
