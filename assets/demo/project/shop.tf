resource "pingone_environment" "shop" {
  name        = "Web Shop"
  description = "Customer sign-on for the web shop"
  type        = "PRODUCTION"
  license_id  = "b1366a4d-6354-4662-b796-73c800db4314"

  default_population {
    name = "Shoppers"
  }

  service {
    type = "SSO"
  }
}

data "pingone_resource" "openid" {
  environment_id = pingone_environment.shop.id
  name           = "openid"
}

data "pingone_schema" "user" {
  environment_id = pingone_environment.shop.id
  name           = "User"
}

resource "pingone_resource_attribute" "nickname" {
  environment_id   = pingone_environment.shop.id
  resource_id      = data.pingone_resource.openid.id
  name             = "nickname"
  value            = "$${user.name.given}"
  id_token_enabled = true
  userinfo_enabled = true
}

resource "pingone_schema_attribute" "loyalty_number" {
  environment_id = pingone_environment.shop.id
  schema_id      = data.pingone_schema.user.id
  name           = "loyaltyNumber"
  display_name   = "Loyalty number"
  description    = "Printed on the coffee card"
  unique         = true
}

resource "pingone_population" "wholesale" {
  environment_id = pingone_environment.shop.id
  name           = "Wholesale"
  description    = "Cafes that buy by the sack"
}

resource "pingone_group" "subscribers" {
  environment_id = pingone_environment.shop.id
  name           = "Subscribers"
  description    = "Get beans every month"
}
