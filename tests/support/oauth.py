"""An OAuth2 provider on loopback that checks what a real one does, and takes each refresh token once."""

from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from urllib.parse import parse_qsl, urlencode, urlsplit

from support.outside import Answer, Outside

CLIENT_SECRET = "client-secret-5d1c"


class Provider(Outside):
    def __init__(self):
        super().__init__()
        self.default = self.answer
        self.client_secret, self.issued, self.refresh_token = CLIENT_SECRET, 0, None
        self.consents = {}

    @property
    def forms(self):
        return [dict(parse_qsl(each.body.decode())) for each in self.received if each.method == "POST"]

    def secret_for(self, host, *, browser=False, **oauth):
        """The arguments of `secret/put`."""
        oauth = {"client_id": "wakeful", "token_url": f"{self.url}/token", "scopes": ["read", "write"], **oauth}
        oauth |= {"authorize_url": f"{self.url}/authorize"} if browser else {}
        return {"name": "key", "value": self.client_secret, "hosts": [host], "oauth": oauth}

    def answer(self, request):
        if request.method == "GET":
            asked = dict(parse_qsl(urlsplit(request.path).query))
            self.consents[code := f"code-{len(self.received)}"] = asked
            back = urlencode({"code": code, "state": asked["state"]})
            return Answer(302, headers={"Location": f"{asked['redirect_uri']}?{back}"})
        form = dict(parse_qsl(request.body.decode()))
        basic = "Basic " + b64encode(f"wakeful:{self.client_secret}".encode()).decode()
        if request.headers["Authorization"] != basic and form.get("client_secret", "") != self.client_secret:
            return Answer(401, {"error": "invalid_client"})
        if not self._is_good(form):
            return Answer(400, {"error": "invalid_grant", "error_description": f"No {form.get('refresh_token')}"})
        self.issued += 1
        token = {"access_token": f"access-token-{self.issued}", "token_type": "Bearer", "expires_in": 3600}
        if form["grant_type"] != "client_credentials":
            token["refresh_token"] = self.refresh_token = f"refresh-token-{self.issued}"
        return Answer(body=token)

    def _is_good(self, form):
        if form["grant_type"] == "authorization_code":
            asked = self.consents.pop(form["code"], {})
            challenge = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
            return (asked.get("code_challenge"), asked.get("redirect_uri")) == (challenge, form["redirect_uri"])
        return form["grant_type"] == "client_credentials" or form["refresh_token"] == self.refresh_token
