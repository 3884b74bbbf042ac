from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("forges", "0002_plain_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="connection",
            name="account",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.AddField(
            model_name="connection",
            name="dormant",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="connection",
            name="rate_limits",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="connection",
            name="repository_id",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="post",
            name="urgency",
            field=models.SmallIntegerField(
                choices=[
                    (0, "Withdrawal"),
                    (1, "Block"),
                    (2, "Pending"),
                    (3, "Pass"),
                    (4, "Comment"),
                    (5, "Rewording"),
                    (6, "Progress"),
                ],
                default=0,
            ),
        ),
        migrations.AddField(
            model_name="post",
            name="writes",
            field=models.IntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="post",
            name="remote_id",
            field=models.TextField(blank=True),
        ),
        migrations.CreateModel(
            name="Write",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("account", models.CharField(max_length=16)),
                ("at", models.DateTimeField()),
            ],
            options={
                "indexes": [models.Index(fields=["account", "at"], name="recent_writes")],
            },
        ),
    ]
