terraform {
  required_providers {
    okta = {
      source  = "okta/okta"
      version = "~> 6.1"
    }
  }
}

provider "okta" {}

resource "okta_group" "store" {
  for_each = { "store-01" = 1, "store-02" = 2, "store-03" = 3, "store-04" = 4 }

  name        = each.key
  description = "Staff of store ${each.value}"
}
