from typing import Any

from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ModelState, ProjectState


class MoveModel(Operation):
    """Give a model to the migration's app, under this name. Its table keeps its name, and nothing is written."""

    def __init__(self, old: str, name: str) -> None:
        self.old, self.name = old.lower(), name

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        old_app, old_name = self.old.split(".")
        model = state.models[old_app, old_name].clone()
        options = {"db_table": f"{old_app}_{old_name}", **model.options}
        state.add_model(ModelState(app_label, self.name, list(model.fields.items()), options))
        for other in list(state.models.values()):
            for name, field in list(other.fields.items()):
                if field.remote_field and str(field.remote_field.model).lower() == self.old:
                    _, _, args, kwargs = field.deconstruct()
                    moved = type(field)(*args, **{**kwargs, "to": f"{app_label}.{self.name}"})
                    state.alter_field(other.app_label, other.name_lower, name, moved, preserve_default=True)
        state.remove_model(old_app, old_name)

    def database_forwards(self, *args: Any) -> None:
        pass
