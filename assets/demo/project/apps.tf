resource "okta_app_oauth" "portal" {
  label          = "Wholesale Portal"
  type           = "web"
  grant_types    = ["authorization_code"]
  response_types = ["code"]
  redirect_uris  = ["https://portal.example.com/callback"]
  pkce_required  = true
}

resource "okta_app_oauth" "dashboard" {
  label          = "Roastery Dashboard"
  type           = "web"
  grant_types    = ["authorization_code"]
  response_types = ["code"]
  redirect_uris  = ["https://dashboard.example.com/callback"]
  pkce_required  = true
}

resource "okta_app_bookmark" "handbook" {
  label = "Staff Handbook"
  url   = "https://handbook.example.com"
}

resource "okta_app_bookmark" "status_page" {
  label = "Status Page"
  url   = "https://status.example.com"
}

resource "okta_app_group_assignments" "dashboard" {
  app_id = okta_app_oauth.dashboard.id

  group {
    id = okta_group.engineering.id
  }

  group {
    id = okta_group.warehouse.id
  }

  group {
    id = okta_group.on_call.id
  }

  group {
    id = okta_group.finance.id
  }
}

resource "okta_app_group_assignments" "portal" {
  app_id = okta_app_oauth.portal.id

  group {
    id       = okta_group.sales.id
    priority = 0
  }

  group {
    id       = okta_group.support.id
    priority = 1
  }
}

resource "okta_app_group_assignment" "handbook" {
  app_id   = okta_app_bookmark.handbook.id
  group_id = okta_group.contractors.id
}

resource "okta_app_group_assignment" "status_page" {
  app_id   = okta_app_bookmark.status_page.id
  group_id = okta_group.on_call.id
}
