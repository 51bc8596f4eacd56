resource "okta_user" "it_lead" {
  login      = "it.lead@example.com"
  email      = "it.lead@example.com"
  first_name = "IT"
  last_name  = "Lead"
  department = "IT"
}

resource "okta_user" "platform_engineer" {
  login      = "platform.engineer@example.com"
  email      = "platform.engineer@example.com"
  first_name = "Platform"
  last_name  = "Engineer"
  department = "Engineering"
}

resource "okta_user" "shop_engineer" {
  login      = "shop.engineer@example.com"
  email      = "shop.engineer@example.com"
  first_name = "Shop"
  last_name  = "Engineer"
  department = "Engineering"
}

resource "okta_user" "support_lead" {
  login      = "support.lead@example.com"
  email      = "support.lead@example.com"
  first_name = "Support"
  last_name  = "Lead"
  department = "Support"
}

resource "okta_user" "support_agent" {
  login      = "support.agent@example.com"
  email      = "support.agent@example.com"
  first_name = "Support"
  last_name  = "Agent"
  department = "Support"
}

resource "okta_user" "finance_lead" {
  login      = "finance.lead@example.com"
  email      = "finance.lead@example.com"
  first_name = "Finance"
  last_name  = "Lead"
  department = "Finance"
}

resource "okta_user" "sales_lead" {
  login      = "sales.lead@example.com"
  email      = "sales.lead@example.com"
  first_name = "Sales"
  last_name  = "Lead"
  department = "Sales"
}

resource "okta_user" "warehouse_lead" {
  login      = "warehouse.lead@example.com"
  email      = "warehouse.lead@example.com"
  first_name = "Warehouse"
  last_name  = "Lead"
  department = "Warehouse"
}
