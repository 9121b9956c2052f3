from django.http import HttpRequest
from ninja.security import HttpBearer

from chatapp.accounts.models import Token, User


class ApiRequest(HttpRequest):
    auth: User


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        return User.objects.filter(tokens__sha256=Token.hash(token.strip()), is_active=True).first()
