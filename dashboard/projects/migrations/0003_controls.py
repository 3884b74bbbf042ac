import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0002_evidence"),
    ]

    operations = [
        migrations.AddField(
            model_name="auditentry",
            name="diff",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="project",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="audit",
                to="projects.project",
            ),
        ),
        migrations.AlterField(
            model_name="token",
            name="scope",
            field=models.CharField(
                choices=[
                    ("read", "Read"),
                    ("pulls", "Read, and upload for pull requests"),
                    ("upload", "Read, and upload for anything"),
                    ("maintain", "Read, upload, and use the controls"),
                ],
                max_length=8,
            ),
        ),
    ]
