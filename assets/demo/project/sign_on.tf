resource "okta_network_zone" "office" {
  name     = "Roastery office"
  type     = "IP"
  gateways = ["192.0.2.0/24"]
}

resource "okta_trusted_origin" "portal" {
  name   = "Wholesale Portal"
  origin = "https://portal.example.com"
  scopes = ["CORS", "REDIRECT"]
}

resource "okta_policy_signon" "staff" {
  name        = "Staff"
  description = "Sessions for employees"
  priority    = 1
  groups_included = [
    okta_group.engineering.id,
    okta_group.finance.id,
    okta_group.sales.id,
    okta_group.support.id,
  ]
}

resource "okta_policy_rule_signon" "office" {
  policy_id          = okta_policy_signon.staff.id
  name               = "In the office"
  priority           = 1
  network_connection = "ZONE"
  network_includes   = [okta_network_zone.office.id]
  session_lifetime   = 720
}

resource "okta_policy_rule_signon" "elsewhere" {
  policy_id        = okta_policy_signon.staff.id
  name             = "Anywhere else"
  priority         = 2
  mfa_required     = true
  mfa_prompt       = "ALWAYS"
  session_lifetime = 480
}
