"""How each sender proves a webhook, names its kind and tells a repeat. One file a scheme."""

from wakeful.engine.sources.schemes.base import Scheme
from wakeful.engine.sources.schemes.github import GitHub
from wakeful.engine.sources.schemes.token import Token

SCHEMES: dict[str, Scheme] = {"github": GitHub(), "token": Token()}
