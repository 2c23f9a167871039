"""Tokens that are a service's prefix and then a random string, such as `hf_…`.

Many of the prefixes and lengths are those that the gitleaks and Kingfisher scanners know.
"""

from __future__ import annotations

import re

from hookwatch_daemon.privacy.rule import MaskRule
from hookwatch_daemon.privacy.tokens import EXAMPLE_BODY, pattern_rule, word_start

_URL_SAFE, _DOTTED, _BASE64 = "_-", "_.=-", "+/=_"


def _token(service: str, prefixes: str, shortest: int, punctuation: str = "") -> MaskRule:
    """After the prefix come at least `shortest` letters, digits or characters of `punctuation`."""
    starts = "|".join(word_start(re.escape(prefix)) for prefix in prefixes.split())
    pattern = rf"(?:{starts})[A-Za-z0-9{punctuation}]{{{shortest},}}(?<!\.)"
    example = f"{prefixes.split()[0]}|{(EXAMPLE_BODY * 7)[:shortest]}"
    return pattern_rule(f"{service}-token", prefixes.lower(), pattern, example)


PREFIX_RULES = (
    _token("1password", "ops_eyJ", 100, _BASE64 + "-"),
    _token("age", "AGE-SECRET-KEY-1", 58),
    _token("alibaba", "LTAI", 20),
    _token("apify", "apify_api_", 36),
    _token("artifactory", "AKCp cmVmdGtu", 56),
    _token("atlassian", "ATATT3 ATCTT3", 100, _DOTTED),
    _token("aws-session", "IQoJb3JpZ2lu FwoGZXIvYXdz", 100, _BASE64),
    _token("bedrock", "ABSKQmVk bedrock-api-key-", 100, _BASE64),
    _token("bitbucket", "ATBB", 32),
    _token("brevo", "xkeysib- xsmtpsib-", 64, _URL_SAFE),
    _token("buildkite", "bkua_", 40),
    _token("cerebras", "csk-", 48),
    _token("circleci", "CCIPAT_", 60, _URL_SAFE),
    _token("clojars", "CLOJARS_", 60),
    _token("contentful", "CFPAT-", 43, _URL_SAFE),
    _token("databricks", "dapi", 32),
    _token("digitalocean", "dop_v1_ doo_v1_ dor_v1_", 64),
    _token("docker", "dckr_pat_ dckr_oat_", 24, _URL_SAFE),
    _token("doppler", "dp.pt. dp.st. dp.sa. dp.ct.", 40, _DOTTED),
    _token("dropbox", "sl.", 130, _DOTTED),
    _token("duffel", "duffel_live_ duffel_test_", 43, _URL_SAFE),
    _token("dynatrace", "dt0c01.", 80, _DOTTED),
    _token("easypost", "EZAK EZTK", 54),
    _token("elevenlabs", "sk_", 48),
    _token("facebook", "EAAC EAAG EAAM", 100),
    _token("figma", "figd_", 40, _URL_SAFE),
    _token("fireworks", "fw_", 24),
    _token("flutterwave", "FLWSECK- FLWSECK_TEST-", 32, _URL_SAFE),
    _token("fly", "fo1_ fm1a_ fm1r_ fm2_", 43, _BASE64 + "-"),
    _token("grafana", "glsa_ glc_ eyJrIjoi", 32, _BASE64),
    _token("groq", "gsk_", 40),
    _token("heroku", "HRKU-", 36, _URL_SAFE),
    _token("hubspot", "pat-na1- pat-eu1-", 36, _URL_SAFE),
    _token("huggingface", "hf_ api_org_", 30),
    _token("langfuse", "sk-lf-", 36, _URL_SAFE),
    _token("langsmith", "lsv2_pt_ lsv2_sk_", 32, _URL_SAFE),
    _token("linear", "lin_api_ lin_oauth_", 40),
    _token("mapbox", "sk.eyJ", 60, _DOTTED),
    _token("neon", "napi_", 60),
    _token("netlify", "nfp_", 36),
    _token("newrelic", "NRAK- NRII-", 27),
    _token("notion", "ntn_ secret_", 43),
    _token("nuget", "oy2", 43),
    _token("nvidia", "nvapi-", 60, _URL_SAFE),
    _token("openshift", "sha256~", 43, _URL_SAFE),
    _token("perplexity", "pplx-", 40),
    _token("pinecone", "pcsk_", 60, _URL_SAFE),
    _token("planetscale", "pscale_tkn_ pscale_oauth_ pscale_pw_", 32, _DOTTED),
    _token("posthog", "phx_", 43),
    _token("postman", "PMAK-", 50, _URL_SAFE),
    _token("prefect", "pnu_", 36),
    _token("pulumi", "pul-", 40),
    _token("pypi", "pypi-Ag", 50, _URL_SAFE),
    _token("readme", "rdme_", 70),
    _token("render", "rnd_", 28),
    _token("replicate", "r8_", 37),
    _token("rubygems", "rubygems_", 48),
    _token("sendgrid", "SG.", 66, _DOTTED),
    _token("sentry", "sntrys_ sntryu_", 60, _BASE64),
    _token("shippo", "shippo_live_ shippo_test_", 40),
    _token("shopify", "shpat_ shpca_ shppa_ shpss_", 32),
    _token("sonar", "sqp_ squ_ sqa_", 40),
    _token("sourcegraph", "sgp_", 40, _URL_SAFE),
    _token("square", "sq0atp- sq0csp-", 22, _URL_SAFE),
    _token("supabase", "sbp_ sb_secret_", 30, _URL_SAFE),
    _token("tailscale", "tskey-", 30, _URL_SAFE),
    _token("tavily", "tvly-", 32, _URL_SAFE),
    _token("together", "tgp_v1_", 40, _URL_SAFE),
    _token("typeform", "tfp_", 40, _DOTTED),
    _token("vault", "hvs. hvb. hvr.", 24, _URL_SAFE),
    _token("vercel", "vcp_", 50),
    _token("wandb", "wandb_v1_", 70, _URL_SAFE),
    _token("xai", "xai-", 60),
)
