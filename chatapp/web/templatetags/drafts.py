from django import template

from chatapp.web import drafts

register = template.Library()
register.filter("writer_token", drafts.writer_token)
