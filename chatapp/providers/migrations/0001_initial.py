import chatapp.lib.addresses
import chatapp.lib.encryption
import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Provider',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.SlugField(help_text='Scripts name a model as provider/model.', unique=True)),
                ('kind', models.CharField(choices=[('openai', 'OpenAI'), ('azure', 'Azure OpenAI'), ('oci', 'OCI Generative AI'), ('xai', 'xAI'), ('groq', 'Groq'), ('openrouter', 'OpenRouter'), ('ollama', 'Ollama'), ('lmstudio', 'LM Studio'), ('llamacpp', 'llama.cpp'), ('builtin', 'Built-in model'), ('compatible', 'Another compatible server')], default='openai', max_length=20)),
                ('base_url', models.CharField(blank=True, help_text="Empty for the kind's usual one.", max_length=500, validators=[chatapp.lib.addresses.validate_url], verbose_name='base URL')),
                ('api_key', chatapp.lib.encryption.SecretField(blank=True, default='', validators=[django.core.validators.RegexValidator('\\A[!-~]*\\Z', 'This contains a space or a character that cannot be part of it.')], verbose_name='API key')),
                ('project', models.CharField(blank=True, help_text='Sent as the OpenAI-Project header.', max_length=200, validators=[django.core.validators.RegexValidator('\\A[!-~]*\\Z', 'This contains a space or a character that cannot be part of it.')])),
                ('honours_approvals', models.BooleanField(blank=True, help_text='Only a provider that waits for approval is given hosted tools.', null=True)),
                ('store', models.BooleanField(blank=True, help_text='If not, Sayso sends the whole conversation with each request.', null=True, verbose_name='stores responses')),
                ('model_file', models.CharField(blank=True, help_text='Built-in model only: owner/repository/file.gguf on Hugging Face, or the path of a GGUF file.', max_length=500)),
                ('from_environment', models.BooleanField(default=False, editable=False)),
                ('status', models.JSONField(blank=True, default=dict, editable=False)),
            ],
            options={
                'ordering': ['name'],
                'constraints': [models.UniqueConstraint(condition=models.Q(('kind', 'builtin')), fields=('kind',), name='one_builtin_provider', violation_error_message='There is a built-in provider already.')],
            },
        ),
        migrations.CreateModel(
            name='ChatModel',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(help_text='As the provider spells it, such as gpt-4.1.', max_length=200)),
                ('is_default', models.BooleanField(default=False, verbose_name='default for new chats')),
                ('provider', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='chat_models', to='providers.provider')),
            ],
            options={
                'verbose_name': 'model',
                'constraints': [models.UniqueConstraint(fields=('provider', 'name'), name='one_model_name')],
            },
        ),
    ]
