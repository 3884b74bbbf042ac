"""What runs on a runner: it builds commits and tests them. No Django, no database."""

from ulpgate import variables

# ONNX Runtime reads this when it is imported, here and in every subprocess.
variables.ORT_DISABLE_TELEMETRY.set_default("1")
