from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('files', '0002_without_places'),
    ]

    operations = [
        migrations.CreateModel(
            name='SparedFile',
            fields=[
                ('name', models.CharField(max_length=100, primary_key=True, serialize=False)),
            ],
        ),
    ]
