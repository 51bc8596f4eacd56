terraform {
  required_providers {
    okta = {
      source = "okta/okta"
    }
  }
}

variable "name" {
  type = string
}

variable "audience" {
  type = string
}

variable "client_ids" {
  type = list(string)
}

variable "scopes" {
  type = map(string)
}

resource "okta_auth_server" "this" {
  name      = var.name
  audiences = [var.audience]
}

resource "okta_auth_server_scope" "this" {
  for_each = var.scopes

  auth_server_id = okta_auth_server.this.id
  name           = each.key
  description    = each.value
}

resource "okta_auth_server_claim" "department" {
  auth_server_id = okta_auth_server.this.id
  name           = "department"
  claim_type     = "RESOURCE"
  value          = "user.department"
}

resource "okta_auth_server_policy" "clients" {
  auth_server_id   = okta_auth_server.this.id
  name             = "Own clients"
  description      = "Apps that we run"
  priority         = 1
  client_whitelist = var.client_ids
}

resource "okta_auth_server_policy_rule" "signed_in" {
  auth_server_id       = okta_auth_server.this.id
  policy_id            = okta_auth_server_policy.clients.id
  name                 = "Signed-in users"
  priority             = 1
  grant_type_whitelist = ["authorization_code"]
  group_whitelist      = ["EVERYONE"]
  scope_whitelist      = ["*"]
}

output "issuer" {
  value = okta_auth_server.this.issuer
}
