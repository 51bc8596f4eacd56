import * as okta from "@pulumi/okta";
import * as pulumi from "@pulumi/pulumi";

const timesheets: okta.app.OAuth = new okta.app.OAuth("timesheets", {
    label: "Timesheets",
    type: "web",
    grantTypes: ["authorization_code"],
    responseTypes: ["code"],
    redirectUris: ["https://timesheets.example.com/callback"],
    pkceRequired: true,
    omitSecret: true,
});

const users: okta.group.Group = new okta.group.Group("users", {
    name: "Timesheet Users",
    description: "Book their hours",
});

new okta.app.GroupAssignment("users", {
    appId: timesheets.id,
    groupId: users.id,
});

new okta.AppUserSchemaProperty("costCenter", {
    appId: timesheets.id,
    index: "costCenter",
    title: "Cost center",
    description: "Where the hours are booked",
    type: "string",
});

export const clientId: pulumi.Output<string> = timesheets.clientId;
