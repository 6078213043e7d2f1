"""What our operators have in common: reporting errors, asking before going on, and running in steps."""

import textwrap
import time
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event, Object

from ..core.errors import HumansegError
from ..core.steps import Progress, Steps, run
from . import watch
from .scene_mesh import SceneMesh

T = TypeVar("T")
UNSAVED: Any = {"HIDDEN", "SKIP_SAVE"}


class NeedsConsent(HumansegError):
    """The operator goes on only if the user says `answer`, or a script sets its `option`."""

    def __init__(self, question: str, answer: str, option: str) -> None:
        super().__init__(f"{question} To go on, pass {option}=True")
        self.question, self.answer, self.option = question, answer, option


class Action:
    """Mixed into an operator that defines `act`."""

    bl_options: ClassVar[set[Any]] = {"UNDO"}
    question: StringProperty(options=UNSAVED)  # type: ignore[valid-type]
    answer: StringProperty(options=UNSAVED)  # type: ignore[valid-type]

    def act(self, context: Context) -> str:
        """Do the work, and return what to tell the user, or ""."""
        raise NotImplementedError

    def invoke(self: Any, context: Context, event: Event) -> set[Any]:
        if self.question:
            return context.window_manager.invoke_props_dialog(self, width=360, confirm_text=self.answer)
        return self.execute(context)

    def draw(self: Any, context: Context) -> None:
        column = self.layout.column(align=True)
        for line in textwrap.wrap(self.question, 58):
            column.label(text=line)

    def execute(self, context: Context) -> set[Any]:
        return self.attempt(lambda: self.act(context))

    def interactive(self: Any) -> bool:
        """Whether a person, not a script, is running the operator."""
        return self.options.is_invoke and not bpy.app.background

    def leave_mode(self, context: Context) -> None:
        """End in Object Mode, whose undo step, unlike those of other modes, holds our record and the list of groups."""
        if self.interactive() and context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")

    def attempt(self: Any, work: Callable[[], str | None]) -> set[Any]:
        """The operator's result after `work`, which returns None if there is more to do."""
        try:
            with watch.paused():
                message = work()
        except HumansegError as error:
            if isinstance(error, NeedsConsent) and self.interactive():
                options = {**self.as_keywords(), error.option: True, "question": error.question, "answer": error.answer}
                getattr(bpy.ops.humanseg, self.bl_idname.partition("_OT_")[2])("INVOKE_DEFAULT", True, **options)
            else:
                self.report({"ERROR"}, str(error)[0].upper() + str(error)[1:])
            return {"CANCELLED"}
        if message is None:
            return {"RUNNING_MODAL"}
        if message:
            self.report({"INFO"}, message)
        for area in bpy.context.screen.areas if bpy.context.screen else ():
            area.tag_redraw()
        return {"FINISHED"}


class Job(Action):
    """Mixed into an operator that defines `steps`. A timer takes them for a person, and a plain loop for a script."""

    running: ClassVar[bool] = False

    def steps(self, context: Context) -> Steps[str]:
        raise NotImplementedError

    def act(self, context: Context) -> str:
        return run(self.steps(context))

    def execute(self: Any, context: Context) -> set[Any]:
        if not self.interactive():
            return Action.execute(self, context)
        result = self.attempt(lambda: self._start(context))
        if result == {"RUNNING_MODAL"}:
            Job.running = True
            self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
            context.window_manager.modal_handler_add(self)
        return result

    def modal(self: Any, context: Context, event: Event) -> set[Any]:
        if event.type == "ESC" and event.value == "PRESS":
            self.cancel(context)
            self.report({"INFO"}, "Cancelled")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        result = self.attempt(lambda: self._advance(context))
        return {"PASS_THROUGH"} if result == {"RUNNING_MODAL"} else result

    def cancel(self: Any, context: Context) -> None:
        Job.running = False
        context.window_manager.event_timer_remove(self._timer)
        if context.workspace:
            context.workspace.status_text_set(None)
        self._steps.close()

    def _start(self: Any, context: Context) -> None:
        if Job.running:  # Not a `poll`: a button that is disabled under the mouse stays so until the mouse leaves.
            raise HumansegError("Segment Human is busy: wait, or press Esc")
        self._steps = self.steps(context)
        self._show(context, next(self._steps))

    def _advance(self: Any, context: Context) -> str | None:
        until = time.monotonic() + 0.03
        try:
            progress = next(self._steps)
            while time.monotonic() < until:
                progress = next(self._steps)
        except StopIteration as done:
            self.cancel(context)
            self.leave_mode(context)
            return done.value
        except BaseException:
            self.cancel(context)
            raise
        self._show(context, progress)
        return None

    def _show(self: Any, context: Context, progress: Progress) -> None:
        def draw(header: Any, _: Context) -> None:
            row = header.layout.row()
            row.ui_units_x = 14
            row.progress(factor=progress.fraction, text=progress.text)
            header.layout.label(text="Cancel", icon="EVENT_ESC")

        context.workspace.status_text_set(draw)


def watching(steps: Steps[T], objects: Sequence[Object], mesh: SceneMesh) -> Steps[T]:
    """The same steps, which stop if the artist deletes the objects, or adds or removes vertices, in between."""

    def check() -> None:
        try:
            present = all(bpy.context.view_layer.objects.get(obj.name) == obj for obj in objects)
        except ReferenceError:
            present = False
        if not present or [len(obj.data.vertices) for obj in objects] != [it.stop - it.start for it in mesh.slices]:
            raise HumansegError("stopped, because an object was deleted or changed meanwhile")

    try:
        while True:
            yield next(steps)
            check()
    except StopIteration as done:
        for obj in objects:
            if obj.mode == "EDIT":
                obj.update_from_editmode()
        check()
        return done.value
    finally:
        steps.close()
