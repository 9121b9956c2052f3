from functools import cache

from django import template
from lucide.templatetags import lucide

register = template.Library()
# The library builds an icon's XML anew each time, which is a third of what rendering a turn costs.
register.simple_tag(cache(lucide.lucide), name="lucide")
