import chatapp.lib.addresses
import chatapp.lib.encryption
import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Provider",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.SlugField(help_text="Scripts name a model as provider/model.", unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("openai", "OpenAI"),
                            ("azure", "Azure OpenAI"),
                            ("oci", "OCI Generative AI"),
                            ("xai", "xAI"),
                            ("groq", "Groq"),
                            ("openrouter", "OpenRouter"),
                            ("ollama", "Ollama"),
                            ("lmstudio", "LM Studio"),
                            ("llamacpp", "llama.cpp"),
                            ("builtin", "Built-in model"),
                            ("compatible", "Another compatible server"),
                        ],
                        default="openai",
                        max_length=20,
                    ),
                ),
                (
                    "base_url",
                    models.CharField(
                        blank=True,
                        help_text="Empty for the kind's usual one.",
                        max_length=500,
                        validators=[chatapp.lib.addresses.validate_url],
                        verbose_name="base URL",
                    ),
                ),
                (
                    "api_key",
                    chatapp.lib.encryption.SecretField(
                        blank=True,
                        default="",
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[!-~]*\\Z", "This contains a space or a character that cannot be part of it."
                            )
                        ],
                        verbose_name="API key",
                    ),
                ),
                (
                    "project",
                    models.CharField(
                        blank=True,
                        help_text="Sent as the OpenAI-Project header.",
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[!-~]*\\Z", "This contains a space or a character that cannot be part of it."
                            )
                        ],
                    ),
                ),
                (
                    "region",
                    models.CharField(
                        blank=True,
                        help_text="OCI's name for it, such as us-chicago-1.",
                        max_length=63,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9-]*\\Z", "Use only letters, digits and hyphens."
                            )
                        ],
                    ),
                ),
                (
                    "resource",
                    models.CharField(
                        blank=True,
                        help_text="Azure's NAME in NAME.openai.azure.com.",
                        max_length=63,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9-]*\\Z", "Use only letters, digits and hyphens."
                            )
                        ],
                    ),
                ),
                (
                    "model_file",
                    models.CharField(
                        blank=True,
                        help_text="Built-in model only: owner/repository/file.gguf on Hugging Face, or the path of a GGUF file.",
                        max_length=500,
                    ),
                ),
                (
                    "honours_approvals",
                    models.BooleanField(
                        blank=True,
                        help_text="Only a provider that waits for approval gets hosted servers.",
                        null=True,
                        verbose_name="honours approvals",
                    ),
                ),
                (
                    "store",
                    models.BooleanField(
                        blank=True,
                        help_text="If not, Sayso sends the whole conversation with each request.",
                        null=True,
                        verbose_name="stores responses",
                    ),
                ),
                (
                    "sse",
                    models.BooleanField(
                        blank=True,
                        help_text="If not, a server on the older SSE transport goes direct.",
                        null=True,
                        verbose_name="hosts SSE servers",
                    ),
                ),
                (
                    "web_search",
                    models.BooleanField(
                        blank=True, help_text="It runs the web_search tool.", null=True, verbose_name="web search"
                    ),
                ),
                (
                    "code_interpreter",
                    models.BooleanField(
                        blank=True,
                        help_text="It runs the code_interpreter tool.",
                        null=True,
                        verbose_name="code interpreter",
                    ),
                ),
                (
                    "image_generation",
                    models.BooleanField(
                        blank=True,
                        help_text="It runs the image_generation tool.",
                        null=True,
                        verbose_name="image generation",
                    ),
                ),
                (
                    "files",
                    models.BooleanField(
                        blank=True, help_text="It takes uploads at /files.", null=True, verbose_name="Files API"
                    ),
                ),
                (
                    "images",
                    models.BooleanField(
                        blank=True, help_text="Its models read images.", null=True, verbose_name="images as input"
                    ),
                ),
                (
                    "pdfs",
                    models.BooleanField(
                        blank=True, help_text="Its models read PDF files.", null=True, verbose_name="PDFs as input"
                    ),
                ),
                (
                    "reasoning_effort",
                    models.BooleanField(
                        blank=True, help_text="It takes reasoning.effort.", null=True, verbose_name="reasoning effort"
                    ),
                ),
                (
                    "reasoning_summaries",
                    models.BooleanField(
                        blank=True,
                        help_text="It takes reasoning.summary.",
                        null=True,
                        verbose_name="reasoning summaries",
                    ),
                ),
                (
                    "include",
                    models.BooleanField(
                        blank=True, help_text="It takes the include parameter.", null=True, verbose_name="extra output"
                    ),
                ),
                ("ran_unasked_at", models.DateTimeField(editable=False, null=True)),
                ("alert_call", models.UUIDField(editable=False, null=True)),
                ("from_environment", models.BooleanField(default=False, editable=False)),
                ("status", models.JSONField(blank=True, default=dict, editable=False)),
            ],
            options={
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("kind", "builtin")),
                        fields=("kind",),
                        name="one_builtin_provider",
                        violation_error_message="There is a built-in provider already.",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ChatModel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(help_text="As the provider spells it, such as gpt-4.1.", max_length=200)),
                ("is_default", models.BooleanField(default=False, verbose_name="default for new chats")),
                (
                    "context_window",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="In tokens.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(256),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                    ),
                ),
                (
                    "input_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="input",
                    ),
                ),
                (
                    "cached_input_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="cached input",
                    ),
                ),
                (
                    "output_price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="output",
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True, help_text="Only their members can use it. None means everyone.", to="auth.group"
                    ),
                ),
                (
                    "provider",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="chat_models", to="providers.provider"
                    ),
                ),
            ],
            options={
                "verbose_name": "model",
                "constraints": [models.UniqueConstraint(fields=("provider", "name"), name="one_model_name")],
            },
        ),
    ]
