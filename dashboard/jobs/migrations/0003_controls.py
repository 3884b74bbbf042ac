import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_evidence"),
        ("projects", "0003_controls"),
        ("results", "0003_controls"),
    ]

    operations = [
        migrations.AddField(
            model_name="trial",
            name="is_backfill",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="trial",
            name="is_try",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="trial",
            name="only_suites",
            field=models.JSONField(default=list),
        ),
        migrations.CreateModel(
            name="Withdrawal",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("target", models.CharField(max_length=64)),
                ("part", models.PositiveIntegerField()),
                ("parts", models.PositiveIntegerField()),
                ("trusted", models.BooleanField()),
                (
                    "commit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="withdrawals",
                        to="projects.commit",
                    ),
                ),
                (
                    "held",
                    models.ManyToManyField(
                        related_name="held_by_withdrawals", to="projects.commit"
                    ),
                ),
                (
                    "suite",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="withdrawals",
                        to="results.suite",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LogChunk",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("claim", models.IntegerField()),
                ("number", models.IntegerField()),
                ("text", models.TextField()),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="log",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("job", "claim", "number"), name="one_log_chunk")
                ],
            },
        ),
    ]
