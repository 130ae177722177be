"""How each sender proves a webhook, names its kind and tells a repeat. One file a scheme."""

from wakeful.engine.sources.schemes.base import Scheme
from wakeful.engine.sources.schemes.bearer import Bearer
from wakeful.engine.sources.schemes.cloudevents import CloudEvents
from wakeful.engine.sources.schemes.github import GitHub
from wakeful.engine.sources.schemes.gitlab import GitLab
from wakeful.engine.sources.schemes.shopify import Shopify
from wakeful.engine.sources.schemes.slack import Slack
from wakeful.engine.sources.schemes.standard import Standard
from wakeful.engine.sources.schemes.stripe import Stripe
from wakeful.engine.sources.schemes.token import Token

SCHEMES: dict[str, Scheme] = {
    "github": GitHub(),
    "stripe": Stripe(),
    "standard": Standard(),
    "slack": Slack(),
    "gitlab": GitLab(),
    "shopify": Shopify(),
    "cloudevents": CloudEvents(),
    "bearer": Bearer(),
    "token": Token(),
}
