"""The models that are set up, and which of them an agent uses."""

from collections.abc import Iterator

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.mind import DEFAULT_MODEL
from wakeful.engine.declarations.model import Model
from wakeful.engine.outside.hosts import host_matches, host_of
from wakeful.engine.outside.secrets import OpenSecret
from wakeful.engine.reactions.model import docs, tools
from wakeful.engine.refusals import Forbidden, Invalid, did_you_mean, no_such
from wakeful.engine.roster import Member
from wakeful.engine.service import Service
from wakeful.engine.work import lifecycle
from wakeful.engine.work.outcomes import Waiting
from wakeful.store import tasks
from wakeful.store.models import SavedModel
from wakeful.store.tasks import Task


class Models(Service):
    mirrors = (SavedModel,)

    def load(self, commit: Commit) -> None:
        self.by_name = {saved.name: Model.model_validate(saved.document) for saved in commit.rows(SavedModel)}

    def put(self, commit: Commit, model: Model) -> SavedModel:
        new = SavedModel(name=model.name, document=model.document(), updated_at=commit.now)
        saved = commit.get(SavedModel, model.name) or commit.add(new)
        saved.document, saved.updated_at = new.document, new.updated_at
        self._set(commit, model.name, model)
        return saved

    def delete(self, commit: Commit, name: str) -> None:
        commit.delete(commit.need(SavedModel, self.named(name).name))
        self._set(commit, name, None)

    def named(self, name: str) -> Model:
        if model := self.by_name.get(name):
            return model
        raise no_such("model", name, self.by_name.copy())

    def used_by(self, agent: Agent) -> Model | None:
        return _chosen(agent, self.by_name.copy())

    def moved_by(self, name: str, model: Model | None) -> Iterator[Member]:
        """The agents that would call another address once this model is saved, or deleted."""
        after = {key: each for key, each in {**self.by_name, name: model}.items() if each}
        for member in self.engine.roster.members.values():
            old, new = self.used_by(member.declared), _chosen(member.declared, after)
            if member.declared.uses_a_model and new and not (old and old.address == new.address):
                yield member

    def require(self, agent: Agent) -> Model:
        """For a step, which waits if there is none."""
        if model := self.used_by(agent):
            return model
        raise Waiting("model", self._lack_of(agent), arrange=self._look_again)

    def key_of(self, model: Model) -> OpenSecret | None:
        """Its secret as that is now, if it may go to the model's address."""
        if model.secret is None:
            return None
        secrets = self.engine.secrets.by_name
        if not (secret := secrets.get(model.secret)):
            raise no_such("secret", model.secret, secrets.copy())
        if not any(host_matches(pattern, model.address) for pattern in secret.saved.hosts):
            hosts, host = ", ".join(secret.saved.hosts), host_of(model.address)
            raise Forbidden(f'The secret "{model.secret}" goes only to {hosts}, and "{model.name}" is at {host}.')
        return secret.require_a_key()

    def review(self, agent: Agent) -> Iterator[str]:
        for position, subscriber in enumerate(agent.subscribers):
            for key, action in subscriber.do.actions.items():
                tools.require_known(agent, f"subscribers[{position}].{key}.tools", action.tools or ())
        if agent.uses_a_model and not self.used_by(agent):
            yield f"{self._lack_of(agent)} Until then the tasks that need it wait."
        for name in agent.docs:
            try:
                docs.read(self.engine, agent, name)
            except Invalid as unreadable:
                yield unreadable.message

    def _lack_of(self, agent: Agent) -> str:
        near = did_you_mean(agent.model, self.by_name.copy())
        return f'It needs a model, and none is named "{agent.model}".{near} Set one up in Connections, or by model/put.'

    def _look_again(self, commit: Commit, task: Task) -> None:
        if self.used_by(agent := self.engine.roster.member(task.agent).declared):
            lifecycle.nudge(commit, task)
        else:
            task.error = self._lack_of(agent)

    def _set(self, commit: Commit, name: str, model: Model | None) -> None:
        commit.keep(self.by_name, name, model)
        for task in tasks.blocked(commit, ["model"]):
            self._look_again(commit, task)


def _chosen(agent: Agent, models: dict[str, Model]) -> Model | None:
    """The one that it names. The only model stands in for the default."""
    if agent.model == DEFAULT_MODEL and len(models) == 1:
        return next(iter(models.values()))
    return models.get(agent.model)
