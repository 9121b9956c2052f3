from django.contrib.auth.forms import AuthenticationForm, UserCreationForm

from chatapp.accounts.models import User


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "The user name or password is not right."}


class FirstAdminForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": ""}
