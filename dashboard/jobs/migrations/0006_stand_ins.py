from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0005_turns"),
    ]

    operations = [
        migrations.AddField(
            model_name="trial",
            name="has_stand_in",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
