from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("trends", "0001_initial")]

    operations = [
        migrations.RenameModel("Change", "Shift"),
        migrations.RenameModel("Probe", "BisectStep"),
        migrations.RenameField("bisectstep", "change", "shift"),
        migrations.RenameField("scan", "streams", "series_stamps"),
        migrations.RenameField("shift", "mended", "fixed_in"),
        migrations.AlterField(
            "shift",
            "project",
            models.ForeignKey("projects.project", models.CASCADE, related_name="shifts"),
        ),
        migrations.AlterField(
            "shift",
            "case",
            models.ForeignKey("results.case", models.CASCADE, related_name="shifts"),
        ),
        migrations.AlterField(
            "bisectstep",
            "shift",
            models.ForeignKey("trends.shift", models.CASCADE, related_name="bisect_steps"),
        ),
        migrations.AlterField(
            "bisectstep",
            "trial",
            models.OneToOneField("jobs.trial", models.CASCADE, related_name="bisect_step"),
        ),
    ]
