terraform {
  required_providers {
    okta = {
      source  = "okta/okta"
      version = "~> 6.1"
    }
    pingone = {
      source  = "pingidentity/pingone"
      version = "~> 0.11.0"
    }
    pingfederate = {
      source  = "pingidentity/pingfederate"
      version = "~> 1.6"
    }
  }
}

provider "okta" {}

provider "pingone" {}

provider "pingfederate" {}

module "orders_api" {
  source = "./modules/api"

  name       = "Orders API"
  audience   = "https://api.example.com/orders"
  client_ids = [okta_app_oauth.portal.client_id]

  scopes = {
    "orders.read"  = "See orders"
    "orders.write" = "Place and change orders"
  }
}

output "orders_issuer" {
  value = module.orders_api.issuer
}

output "portal_client_id" {
  value = okta_app_oauth.portal.client_id
}

output "support_role_id" {
  value = okta_group_role.read_only.id
}
