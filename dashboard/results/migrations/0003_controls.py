from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0002_evidence"),
    ]

    operations = [
        migrations.AddField(
            model_name="case",
            name="retired_at",
            field=models.DateTimeField(null=True),
        ),
    ]
