"""Tokens that are a service's prefix and then a random string, such as `hf_…`.

Most of the prefixes and lengths are those that the gitleaks scanner knows.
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
    example = f"{prefixes.split()[0]}|{(EXAMPLE_BODY * 6)[:shortest]}"
    return pattern_rule(f"{service}-token", prefixes.lower(), pattern, example)


PREFIX_RULES = (
    _token("1password", "ops_eyJ", 100, _BASE64 + "-"),
    _token("age", "AGE-SECRET-KEY-1", 58),
    _token("alibaba", "LTAI", 20),
    _token("artifactory", "AKCp cmVmdGtu", 56),
    _token("atlassian", "ATATT3 ATCTT3", 100, _DOTTED),
    _token("bedrock", "ABSKQmVk bedrock-api-key-", 100, _BASE64),
    _token("brevo", "xkeysib- xsmtpsib-", 64, _URL_SAFE),
    _token("buildkite", "bkua_", 40),
    _token("circleci", "CCIPAT_", 60, _URL_SAFE),
    _token("clojars", "CLOJARS_", 60),
    _token("databricks", "dapi", 32),
    _token("digitalocean", "dop_v1_ doo_v1_ dor_v1_", 64),
    _token("docker", "dckr_pat_ dckr_oat_", 24, _URL_SAFE),
    _token("doppler", "dp.pt. dp.st. dp.sa. dp.ct.", 40, _DOTTED),
    _token("dynatrace", "dt0c01.", 80, _DOTTED),
    _token("easypost", "EZAK EZTK", 54),
    _token("elevenlabs", "sk_", 48),
    _token("facebook", "EAAC EAAG EAAM", 100),
    _token("figma", "figd_", 40, _URL_SAFE),
    _token("fly", "fo1_ fm1a_ fm1r_ fm2_", 43, _BASE64 + "-"),
    _token("grafana", "glsa_ glc_ eyJrIjoi", 32, _BASE64),
    _token("groq", "gsk_", 40),
    _token("heroku", "HRKU-", 36, _URL_SAFE),
    _token("huggingface", "hf_ api_org_", 30),
    _token("langsmith", "lsv2_pt_ lsv2_sk_", 32, _URL_SAFE),
    _token("linear", "lin_api_", 40),
    _token("mailgun", "key-", 32),
    _token("netlify", "nfp_", 36),
    _token("notion", "ntn_ secret_", 43),
    _token("nvidia", "nvapi-", 60, _URL_SAFE),
    _token("openshift", "sha256~", 43, _URL_SAFE),
    _token("perplexity", "pplx-", 40),
    _token("pinecone", "pcsk_", 60, _URL_SAFE),
    _token("planetscale", "pscale_tkn_ pscale_oauth_ pscale_pw_", 32, _DOTTED),
    _token("postman", "PMAK-", 50, _URL_SAFE),
    _token("prefect", "pnu_", 36),
    _token("pulumi", "pul-", 40),
    _token("pypi", "pypi-Ag", 50, _URL_SAFE),
    _token("replicate", "r8_", 37),
    _token("rubygems", "rubygems_", 48),
    _token("sendgrid", "SG.", 66, _DOTTED),
    _token("sentry", "sntrys_ sntryu_", 60, _BASE64),
    _token("shopify", "shpat_ shpca_ shppa_ shpss_", 32),
    _token("sourcegraph", "sgp_", 40, _URL_SAFE),
    _token("square", "sq0atp- sq0csp-", 22, _URL_SAFE),
    _token("supabase", "sbp_ sb_secret_", 30, _URL_SAFE),
    _token("tailscale", "tskey-", 30, _URL_SAFE),
    _token("tavily", "tvly-", 32, _URL_SAFE),
    _token("vault", "hvs. hvb.", 24, _URL_SAFE),
    _token("xai", "xai-", 60),
)
