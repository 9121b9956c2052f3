from django import template

from chatapp.hold.models import Hold

register = template.Library()
register.simple_tag(Hold.current, name="current_hold")
